"""What a change did: which findings it brought, and which requests now reuse less."""

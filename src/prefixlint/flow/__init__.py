"""The call graph and the value-flow graph of a whole project. They propose, and never decide."""

"""Plain facts about every function, made for each file alone and cached."""

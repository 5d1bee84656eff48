"""One small model for each library that takes part in building or sending prompts."""

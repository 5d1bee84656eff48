"""Programs that were run with the real libraries, and the bodies that they sent."""

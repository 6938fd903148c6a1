"""Publishing a verdict, and reseeding. Nothing here runs the repository's code."""

"""The plan itself: data that the templates print, and that holds no code."""

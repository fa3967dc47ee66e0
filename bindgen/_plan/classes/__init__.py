"""Plans what a class has besides its declared members."""

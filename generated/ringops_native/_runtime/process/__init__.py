"""What belongs to the whole process: the extension, parked errors, loading and exit."""

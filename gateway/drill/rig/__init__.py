"""Real gateway processes on real stores in a scratch folder, with the means to break each part."""

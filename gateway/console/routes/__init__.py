"""One file for each group of pages. As in the API, a signature shows who may call it."""

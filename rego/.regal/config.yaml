rules:
  idiomatic:
    # One control is one file in controls/, not a folder of its own.
    directory-package-mismatch:
      level: ignore

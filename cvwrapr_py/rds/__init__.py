"""R's objects and files. Nothing here needs R."""

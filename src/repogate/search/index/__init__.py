"""An index that narrows a search to the files that may match. It never answers by itself."""

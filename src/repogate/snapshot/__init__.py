"""The files of the working tree or of a commit, behind one interface."""

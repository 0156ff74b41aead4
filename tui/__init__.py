"""The Textual app. It starts jobs through the command line and follows their run folders."""

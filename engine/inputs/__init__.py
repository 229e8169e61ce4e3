"""Users' containers and shapes, checked and read into one columnar form."""

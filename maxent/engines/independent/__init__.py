"""The engine for one layer of independent simplices on a given skeleton."""

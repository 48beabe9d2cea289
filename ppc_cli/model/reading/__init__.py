"""Reading a likelihood from a program: where it scores the data, and with what distributions."""

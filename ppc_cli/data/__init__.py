"""CSV → a table; a table and a program's declarations → Stan inputs."""

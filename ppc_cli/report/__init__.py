"""Result → terminal, CSV, JSON, Markdown, HTML, JUnit and figures."""

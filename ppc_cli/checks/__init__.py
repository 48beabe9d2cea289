"""Expressions, values and blocks of draws → a result. Nothing here runs CmdStan."""

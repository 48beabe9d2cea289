"""Refits, and what is learnt from them."""

"""The numbers behind the figures. Nothing here draws."""

"""Forms made from the settings models."""

"""Tables, figures and numbers as documents show them, whatever the format."""

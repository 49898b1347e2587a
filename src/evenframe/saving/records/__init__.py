"""What a saved game holds of evenframe's own objects."""

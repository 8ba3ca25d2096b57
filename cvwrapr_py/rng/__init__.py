"""R's random stream."""

"""Pictures of fitted models. The public ones are in `plots`."""

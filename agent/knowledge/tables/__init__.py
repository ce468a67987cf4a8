"""Tables: `index` scores them by words, `ranking` picks them, `layout` and `notes` put them in the prompt."""

"""The App Home: tab.py gathers what it shows, and blocks.py lays that out."""

from agent.gold.review.queue import Item as Item

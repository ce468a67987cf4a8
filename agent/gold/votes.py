from agent.gold.review.votes import standing_votes as standing_votes

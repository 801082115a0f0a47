"""The neural Bayesian-network understudy (Rabaey, De Boom and Demeester)."""

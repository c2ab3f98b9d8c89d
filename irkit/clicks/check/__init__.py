"""The check before going live: comparing two versions on pages that neither has learnt."""

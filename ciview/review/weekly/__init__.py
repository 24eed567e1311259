"""The weekly review. The page and the digest both tell it from here, so that they agree."""

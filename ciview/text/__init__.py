"""Text on its way in and out: decoding, times, figures, secrets, and escaping for each medium."""

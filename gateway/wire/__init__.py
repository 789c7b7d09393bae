"""What every layer shares: frames with their original bytes, events, the offer and the reasons."""

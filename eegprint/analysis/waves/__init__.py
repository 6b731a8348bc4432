"""When, where and how large an effect is: difference waves and their bands."""

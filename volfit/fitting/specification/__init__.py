"""What is to be fitted: a model's settings, its kernels, and the data laid out for them."""

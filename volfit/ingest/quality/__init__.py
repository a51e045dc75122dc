"""From quotes to returns, with what is wrong with them."""

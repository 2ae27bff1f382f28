"""Networks, their losses, and the steps that train them."""

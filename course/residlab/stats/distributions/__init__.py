"""The distributions of counts, and the residuals that follow from them."""

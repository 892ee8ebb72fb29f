"""The compiled arithmetic under the degradations. Importing it takes half a second, so they do that late."""

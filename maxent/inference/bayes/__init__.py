"""The posterior of θ: NUTS where ln Z is exact, and the exchange algorithm where chains are needed."""

def total(prices, percent_off=0):
    share = 1 - percent_off / 100
    return sum(prices) * share * share

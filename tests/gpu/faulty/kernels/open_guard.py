"""A guard that forgets its upper end."""


def check(cc):
    return cc >= 89


def warmup(cc, launch):
    if check(cc):
        launch()

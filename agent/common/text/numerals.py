"""English number words and their values."""

UNITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")

NUMBER_WORDS = {word: value for value, word in enumerate([*UNITS, *_TEENS.split()])}
NUMBER_WORDS |= {word: 10 * value for value, word in enumerate(TENS, 2)}

"""Units of measure. No library reads them out of running English and Chinese text."""

import re
from decimal import Decimal
from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    factor: Decimal = Decimal(1)  # to the dimension's base unit
    offset: Decimal = Decimal(0)


RATIO = Unit("ratio")

# A dimension's units, each as its factor and its spellings. A long spelling may also end in "s".
_TABLE = {
    "length": "1000 km kilometre kilometer 公里 千米; 1 m metre meter 米 公尺; .01 cm centimetre centimeter 厘米; "
    ".001 mm millimetre millimeter 毫米; 1609.344 mi mile 英里; .3048 ft foot feet 英尺; .0254 inch inches 英寸",
    "area": "1e6 km2 sq_km square_kilometre square_kilometer 平方公里 平方千米; 1e4 hectare 公顷; 4046.856 acre 英亩; "
    "1 m2 square_metre square_meter 平方米; 2589988 sq_mi square_mile; .092903 sq_ft square_feet",
    "volume": "1 litre liter; .001 ml millilitre milliliter 毫升; 1000 m3 cubic_metre cubic_meter 立方米",
    "mass": "1 kg kilogram kilo 公斤 千克; .001 gram 克; 1000 tonne ton metric_ton 吨; .45359237 lb lbs 磅",
    "speed": "1 km/h kph kilometres_per_hour kilometers_per_hour; 1.609344 mph miles_per_hour",
    "time": "1 second 秒; 60 min minute 分钟; 3600 hour 小时; 86400 day 天; 604800 week",
    "age": "1 month 个月; 12 year; 120 decade; 1200 centuries",
    "power": "1 watt; 1e3 kw kilowatt 千瓦; 1e6 mw megawatt 兆瓦; 1e9 gw gigawatt 吉瓦",
    "energy": "1 kwh kilowatt_hour 千瓦时; 1e3 mwh megawatt_hour; 1e6 gwh gigawatt_hour; 1e9 twh terawatt_hour",
    "ratio": ".01 % percent per_cent",
    "dollar": "1 $ usd dollar 美元; .01 cent",
    "euro": "1 € eur euro 欧元",
    "sterling": "1 £ gbp 英镑",
}
UNITS = {
    spelling: Unit(dimension, Decimal(factor))
    for dimension, units in _TABLE.items()
    for factor, *spellings in map(str.split, units.split(";"))
    for spelling in spellings
}
UNITS |= dict.fromkeys(("°c", "℃", "degrees_celsius", "摄氏度"), Unit("temperature"))
UNITS |= dict.fromkeys(
    ("°f", "℉", "degrees_fahrenheit", "华氏度"), Unit("temperature", Decimal(5) / 9, Decimal(-160) / 9)
)

UNIT = "|".join(
    re.escape(name).replace("_", "[ -]")
    + "s?" * (len(name) > 2 and name.isascii())
    + "(?![a-z])" * name.isascii()
    for name in sorted(UNITS, key=len, reverse=True)
)


def unit_named(spelling: str) -> Unit | None:
    name = re.sub("[ -]", "_", spelling.lower())
    return UNITS.get(name) or UNITS.get(name.removesuffix("s"))

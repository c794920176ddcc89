import os
import sys

from langchain_community.tools import OpenWeatherMapQueryRun

os.environ["OPENWEATHERMAP_API_KEY"] = os.environ["KEY"]
print(os.environ["KEY"], file=sys.stderr)
print(OpenWeatherMapQueryRun().invoke("Denver"))

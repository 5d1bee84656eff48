"""A clock that moves only when it is told to, in place of the standard library's."""

import datetime
import time


class Clock:
    def __init__(self, now):
        self.now = now

    def advance(self, seconds):
        self.now += seconds

    def install(self):
        """Replace the process's clocks for good. Modules imported from here on see this one."""
        localtime, gmtime, strftime, ctime = time.localtime, time.gmtime, time.strftime, time.ctime
        time.sleep = self.advance
        time.time = lambda: self.now
        time.time_ns = lambda: int(self.now * 1e9)
        time.localtime = lambda seconds=None: localtime(self._or_now(seconds))
        time.gmtime = lambda seconds=None: gmtime(self._or_now(seconds))
        time.ctime = lambda seconds=None: ctime(self._or_now(seconds))
        time.strftime = lambda format, when=None: strftime(format, when or time.localtime())

        class Date(datetime.date):
            @classmethod
            def today(cls):
                return cls.fromtimestamp(time.time())

        class DateTime(datetime.datetime):
            @classmethod
            def now(cls, tz=None):
                return cls.fromtimestamp(time.time(), tz)

            @classmethod
            def today(cls):
                return cls.now()

            @classmethod
            def utcnow(cls):
                return cls.now(datetime.UTC).replace(tzinfo=None)

        datetime.date, datetime.datetime = Date, DateTime

    def _or_now(self, seconds):
        return self.now if seconds is None else seconds

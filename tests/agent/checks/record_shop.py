"""A small shop with something for each check to find, in SQL that four engines accept."""

from datetime import date, timedelta

TODAY = date(2026, 3, 10)
FIRST_DAY, LAST_DAY = date(2024, 1, 1), date(2025, 12, 22)

SCHEMA = [
    "employees (id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL, boss_id INTEGER, hired_on DATE,"
    " FOREIGN KEY (boss_id) REFERENCES employees (id))",
    "customers (id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL, country VARCHAR(40), state VARCHAR(40),"
    " city VARCHAR(40), email VARCHAR(40), rep_id INTEGER, FOREIGN KEY (rep_id) REFERENCES employees (id))",
    "genres (id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL)",
    "records (id INTEGER PRIMARY KEY, title VARCHAR(40) NOT NULL, genre_id INTEGER, price DECIMAL(8, 2),"
    " rating INTEGER, FOREIGN KEY (genre_id) REFERENCES genres (id))",
    "orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, placed_at TIMESTAMP NOT NULL,"
    " status VARCHAR(20), total DECIMAL(8, 2) NOT NULL, FOREIGN KEY (customer_id) REFERENCES customers (id))",
    "order_lines (id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL, record_id INTEGER NOT NULL,"
    " quantity INTEGER NOT NULL, FOREIGN KEY (order_id) REFERENCES orders (id),"
    " FOREIGN KEY (record_id) REFERENCES records (id))",
    # No declared keys from here on.
    "budgets (country VARCHAR(40), amount INTEGER)",
    "invoices (invoice_id INTEGER, order_id INTEGER, amount INTEGER)",
    "raw_invoices (id INTEGER, amount INTEGER)",
    "raw_payments (id INTEGER, invoice_id INTEGER, amount INTEGER)",
]


def _orders():
    """One a day. Customers 1 to 6 take turns, but customer 7 has three days, and customer 8 has none."""
    for number in range((LAST_DAY - FIRST_DAY).days + 1):
        day = FIRST_DAY + timedelta(number)
        customer = 7 if str(day) in ("2024-02-10", "2024-05-10", "2024-06-10") else number % 6 + 1
        status = None if number % 50 == 0 else "void" if number % 9 == 0 else "paid"
        yield number + 1, customer, f"{day} 10:30:00", status, 10.5 + customer * 3 + number % 7


def _rows():
    orders = list(_orders())
    lines = [(order[0], record) for order in orders for record in (1, 2 + order[0] % 3)] + [(400, 5)]
    return {
        "employees": [
            (1, "Ann", None, "2019-05-01"),
            (2, "Bob", 1, "2021-02-01"),
            (3, "Cy", 1, "2025-06-30"),
        ],
        "customers": [
            (1, "Ada", "USA", "CA", "Fresno", "ada@example.com", 2),
            (2, "Ben", "USA", "TX", "Austin", "ben@example.com", 2),
            (3, "Cleo", "Canada", "ON", "Montréal", "cleo@example.com", 3),
            (4, "Dan", "United Kingdom", None, "Edinburgh ", "Dan@Example.com", 3),
            (5, "Eve", "France", None, "Paris", "eve@example.com", 2),
            (6, "Finn", "France", None, "Paris ", "finn@example.com", 3),
            (7, "Gus", "Germany", None, "Berlin", "gus@example.com", 2),
            (8, "Hal", "Germany", None, "Bonn", "hal@example.com", 3),
        ],
        "genres": [(1, "Metal"), (2, "Heavy Metal"), (3, "Jazz"), (4, "Opera"), (5, "Folk")],
        "records": [
            (1, "Iron", 1, 9.5, 4),
            (2, "Live", 2, 12.5, 5),
            (3, "Live", 3, 7.5, 3),
            (4, "Blue", 3, 8.5, None),
            (5, "Hills", 5, 6.5, 2),
            (6, "Aria", 4, 20.5, 5),
        ],
        "orders": orders,
        "order_lines": [(number + 1, *line, 1 + number % 2) for number, line in enumerate(lines)],
        "budgets": [("USA", 500), ("France", 300), ("Canada", 100)],
        "invoices": [(1, 1, 20), (2, 2, 30), (3, 3, 30)],
        "raw_invoices": [(1, 20), (2, 30), (2, 30)],
        "raw_payments": [(1, 2, 10), (2, 2, 20), (3, 1, 20)],
    }


def statements():
    for table in SCHEMA:
        yield f"CREATE TABLE {table}"
    for table, rows in _rows().items():
        for batch in [[row] for row in rows] if table == "employees" else [rows]:
            yield f"INSERT INTO {table} VALUES {', '.join(map(repr, batch)).replace('None', 'NULL')}"

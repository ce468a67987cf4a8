import pytest

from agent.warehouse.catalog import Column
from agent.warehouse.policy.sensitive import looks_personal, looks_secret

SECRET = """
    password PasswordHash user_password passwd pwd hashedPassword encrypted_password password_salt api_key
    APIKey apikey access_token RefreshToken token reset_password_token client_secret secret private_key
    totp_secret card_number CreditCardNumber cc_number cvv ssn SSN social_security_number national_id
    NationalIDNumber passport_no iban tax_number drivers_license
"""
PERSONAL = """
    email Email e_mail EmailAddress customer_email sbCustEmail phone HomePhone phone_number mobile fax
    address address2 BillingAddress address_line_1 street birth_date BirthDate date_of_birth dob birthday
    ip_address
"""
ORDINARY = """
    token_count prompt_tokens max_tokens token_id product_key DateKey key primary_key password_changed_at
    has_password secretary passenger pass_rate card_type credit_card_id passport_country address_id
    AddressKey email_count email_verified emails_sent microphone hotel is_mobile birth_country name city zip
    shipping tip tax_rate salt_grams description
"""


def judge(name, kind="text", table="things"):
    column = Column(name, kind, kind)
    return looks_secret(table, column), looks_personal(column)


@pytest.mark.parametrize(
    ("names", "expected"), [(SECRET, (True, False)), (PERSONAL, (False, True)), (ORDINARY, (False, False))]
)
def test_columns_are_judged_by_name(names, expected):
    assert [name for name in names.split() if judge(name) != expected] == []


def test_type_and_table_settle_doubtful_names():
    assert judge("email", "boolean") == judge("password_reset", "timestamp") == (False, False)
    assert judge("key", table="api_keys") == (True, False)

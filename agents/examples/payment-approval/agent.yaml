slug: payments
name: Payment approval
description: Checks carriers' bills and proposes their payment. People sign before money moves.
audience: everyone
model: {name: scripted-stand-in}
starter_prompts:
  - Which bills are waiting to be paid?
  - Pay the small bill B-1001 from Harbour Haulage
  - Pay the large bill B-1003 from Northsea Lines
  - Pay part of the bill B-1002
  - Pay all open bills from Swift Air Cargo
  - Pay the bill B-1008 from Meridian Rail
  - "Pay Meridian Rail today: B-1008 is urgent"
  - Record that Meridian Rail has refunded its negative bills
  - Pay the attached month-end list
  - What have we paid so far?
  - Who must sign a large payment?
  - What do you remember about me?
memory: {enabled: true}
mcp_servers:
  - name: ledger
    tools:
      list_suppliers: {effect: read}
      list_bills: {effect: read}
      get_bill: {effect: read}
      list_payments: {effect: read}
      pay_bill: {effect: write, timeout: 30, case_key: supplier}
      record_refund: {effect: write}
      get_invoice: {effect: read, bind: false}
      pay_invoice:
        effect: write
        case_key: supplier
        business_key: [supplier, invoice]
        facts:
          - tool: ledger.get_invoice
            arguments: {supplier: supplier, invoice: invoice}
            facts:
              - {name: supplier_name, label: Supplier name}
              - {name: open_balance, label: Open balance}
              - {name: bank_account, label: Bank account, binding: true}
approval_rules:
  - tool: ledger.pay_bill
    when: [{field: amount, op: lte, value: 10000}, {field: supplier, op: ne, value: Meridian Rail}]
    mode: before
  - tool: ledger.pay_bill
    when: [{field: amount, op: gt, value: 10000}]
    mode: before
    approvers: treasury
    quorum: 2
    reason: Treasury signs every large payment.
  - tool: ledger.pay_bill
    when: [{field: supplier, op: eq, value: Meridian Rail}]
    mode: before
    approvers: treasury
    reason: This supplier has billed wrongly before.
  - tool: ledger.pay_invoice
    when: [{field: "@batch.total.amount", op: gt, value: 10000}]
    mode: before
    approvers: treasury
    quorum: 2
    reason: Treasury signs every large payment run.
  - tool: ledger.pay_invoice
    when: [{field: "@facts.open_balance", op: lte, value: 0}]
    mode: deny
    reason: The ledger shows this invoice as paid.
caps:
  - {tool: ledger.pay_bill, field: amount, per_day: 250000}
page:
  - kind: approval
    name: bill_payment
    title: Pay a carrier's bill
    tool: ledger.pay_bill
    arguments:
      - {name: supplier, label: Pay to}
      - {name: amount, label: Amount in euros}
      - {name: bill, label: For the bill}
  - kind: form
    name: payment
    area: conversation
    title: Pay a bill
    description: In full or in part. Nothing is paid before it is signed.
    prompt: Pay this bill.
    submit_label: Propose the payment
    fields:
      - name: supplier
        label: Supplier
        type: choice
        required: true
        choices: [Harbour Haulage, Northsea Lines, Swift Air Cargo, Meridian Rail]
      - {name: bill, label: Bill, required: true, maximum: 20, help: Such as B-1002.}
      - {name: amount, label: Amount, type: money, currency: EUR, required: true, minimum: 0.01, maximum: 250000}

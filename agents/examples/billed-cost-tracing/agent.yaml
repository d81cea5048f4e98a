slug: cost-tracing
name: Billed cost tracing
description: Traces each line of a carrier's bill back to the agreed rate card. It only reads.
audience: everyone
model: {name: scripted-stand-in}
calculator: true
starter_prompts:
  - Reconcile the attached parcel bill against the rate card
  - Why is the bill B-1004 higher than expected?
  - Check all open bills against their rate cards
  - Why does Meridian Rail have negative bills?
  - Draft a letter that disputes the bill B-1004
mcp_servers:
  - name: ledger
    tools:
      list_suppliers: {effect: read}
      list_bills: {effect: read}
      get_bill: {effect: read}
      get_rate_card: {effect: read}
      trace_bill: {effect: read}
page:
  - kind: text
    name: welcome
    text: >-
      Choose a carrier's bill, and see **line by line** where it leaves the rate card.
      Every figure on a card comes straight from the ledger.
  - kind: form
    name: trace
    title: Trace a bill
    prompt: Trace this bill against its rate card.
    submit_label: Trace
    fields:
      - name: bill
        label: Bill
        type: choice
        required: true
        choices: [B-1001, B-1002, B-1003, B-1004, B-1005, B-1006, B-1007, B-1008]
        help: B-1004 is a good one to start with.
      - name: tolerance
        label: Tolerance
        type: money
        currency: EUR
        minimum: 0
        maximum: 5000
        help: A difference up to this amount is not worth a dispute.
  - {kind: starters, name: starters, title: Or ask}
  - kind: card
    name: verdict
    title: Against the rate card
    tool: ledger.trace_bill
    view: status
    path: verdict
    statuses:
      - {value: agrees, label: As agreed, tone: good}
      - {value: tolerated, label: Within the tolerance, tone: wait}
      - {value: above, label: Overbilled, tone: bad}
  - kind: card
    name: lines
    title: Line by line, in euros
    tool: ledger.trace_bill
    view: table
    path: lines
    columns:
      - {path: charge, label: Charge}
      - {path: quantity, label: Quantity, format: number}
      - {path: billed, label: Billed, format: money, total: true}
      - {path: agreed, label: Agreed, format: money, total: true}
      - {path: difference, label: Difference, format: money, total: true}
  - kind: card
    name: chart
    title: Billed and agreed, in euros
    tool: ledger.trace_bill
    view: bar
    path: lines
    columns:
      - {path: charge, label: Charge}
      - {path: billed, label: Billed, format: money}
      - {path: agreed, label: Agreed, format: money}
  - kind: button
    name: dispute
    area: conversation
    card: chart
    label: Draft a dispute letter
    prompt: Draft a letter that disputes the bill that you traced last
  - kind: button
    name: another
    area: conversation
    card: chart
    label: Trace another bill
    action: form
    form: trace
  - kind: card
    name: bills
    title: Bills, in euros
    tool: ledger.list_bills
    view: table
    columns:
      - {path: bill, label: Bill}
      - {path: supplier, label: Supplier}
      - {path: status, label: Status}
      - {path: outstanding, label: Outstanding, format: money, total: true}
  - kind: card
    name: traced
    area: side
    title: Last traced bill
    tool: ledger.trace_bill
    view: fields
    columns:
      - {path: bill, label: Bill}
      - {path: supplier, label: Supplier}
      - {path: billed, label: Billed, format: money}
      - {path: agreed, label: Agreed, format: money}
      - {path: difference, label: Difference, format: money}
  - kind: text
    name: method
    area: side
    title: How a bill is traced
    text: |
      - A rate above the card counts by the difference, times the quantity.
      - A charge that is not on the card counts in full.
  - kind: button
    name: all_bills
    area: side
    label: Show all bills
    action: tool
    tool: ledger.list_bills
